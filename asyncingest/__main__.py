from asyncingest.cli.main import main

main()
