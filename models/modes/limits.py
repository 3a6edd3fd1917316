"""How far apart two kinds of traffic must be to count as two. Learning and tracking share these."""

APART_ONCE = 0.28
"""Of their length, for two modes seen once each. Visits of one scenario differ by up to this."""
APART_RADII = 2.0
"""Or this many of their own radii: traffic that repeats itself closely needs less distance."""
APART_FLOOR = 0.06
"""Of their length, however often they were seen: less makes no difference on the street."""
APART_LOAD = 0.7
"""In the mean log queue, for queues that lie in the same places: a doubling everywhere."""
