"""From upstream or disk to rows: fetch (upstream/), parse/, judge/ and store/."""
