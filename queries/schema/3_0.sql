-- Format 3 judges stored evidence by other rules, so every commit that still has its evidence is published again.
insert or ignore into _to_restate select sha from _commits where not pruned and sha in (select sha from _lanes);
