"""Going: import from `answers`."""

from parity.queries.answers import for_lanes as for_lanes
