from dist_kbp.cli import main

raise SystemExit(main())
