from nucjax.cli import main

main()
