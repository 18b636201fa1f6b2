from longdesk.agent.cli.main import main

main()
