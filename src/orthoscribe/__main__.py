from orthoscribe.cli.main import main

main()
