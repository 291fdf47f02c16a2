from torch_mvc.tables.cli import main

main()
