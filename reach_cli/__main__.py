from reach_cli.cli.app import main

main()
