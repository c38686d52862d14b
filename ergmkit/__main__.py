from ergmkit.rerun.cli import main

raise SystemExit(main())
