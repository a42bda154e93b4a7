from bitseq_vb.cli.main import main

main()
