from keygrove.cli import main

main()
