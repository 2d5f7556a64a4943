"""What a server tells its operators: metrics, spans and alerts."""
