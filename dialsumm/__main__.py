from dialsumm.cli import main

main()
