from mgbdt.cli import main

raise SystemExit(main())
