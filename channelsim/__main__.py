from channelsim.cli import main

main()
