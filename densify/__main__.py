from densify._cli.main import main

main()
