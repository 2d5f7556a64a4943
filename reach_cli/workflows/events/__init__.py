"""Events from outside, which start a run or wake one."""
