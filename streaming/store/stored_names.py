"""The names under which things are stored. They are part of the format; those in the code are not.

To rename a field, write `stored=new_name` here. To rename a class, change its key. To drop a
field, write `stored=`. A new field needs a default, which older folders get. A named tuple is
stored by position, so its fields may be renamed freely and never reordered.
"""

ENTRIES = {
    "Site": "site",
    "FeedMapping": "mapping",
    "Network": "network",
    "Communities": "communities",
    "Decisions": "decisions",
    "SiteChange": "site_change",
    "Renames": "former_ids",
    "Timetable": "timetable",
    "Proposal": "proposal",
    "Progress": "progress",
    "Baselines": "baselines",
    "OtherBaselines": "other_baselines",
    "ExpectedValues": "expected",
    "EngineState": "engine",
    "Reached": "engine_reached",
    "Announced": "engine_announced",
    "Layouts": "engine_layouts",
    "BinnerState": "binning",
    "Estimator": "controllers",
    "LastLive": "last_live",
    "Unheard": "unheard",
    "Position": "kafka_position",
    "Offsets": "kafka_offsets",
}
"""The key of each thing that a folder has one of."""

FIELDS = {
    # Settings and decisions
    "Site": "measure tick_s lateness_s timezone holidays simulated keep_days zones "
    "anomalies_a_day estimated tick_inferred name",
    "SiteChange": "summary settings renames retired restored enrolled rezone",
    "Renames": "pairs",
    "Timetable": "breakpoints",
    "FeedMapping": "layout time_column intersection_column approach_column detector_column "
    "value_column id_pattern unit date_order encoding absent detector_lanes channels columns "
    "sum_over stamped times_in clock_unit",
    "Estimator": "tick_s channels configured devices controllers movements loops waiting withheld",
    "Network": "nodes links lanes geographic shapes closed_to_cars upstream by_controller",
    "Communities": "community_of summaries",
    "Decisions": "names merged retired plans excluded mutes hold refits marks",
    # What has been learned
    "Proposal": "number library zoning",
    "Zoning": "version zone_of names issued made_until history_s tvn notes imported",
    "Library": "version areas retired local habits= zoning history_s copy_of names_fixed",
    "AreaModes": "modes prototypes stays dormant issued skipped rehearsed=backtested "
    "names calibration known_plans",
    "Mode": "id name share plan offer",
    "Dormant": "mode columns level",
    "Prototypes": "columns noise response row_s by_level family traits size by_traits reach level "
    "value others by_own_level members",
    "FormerPrototypes": "columns space family shape traits size character settled reach level "
    "value members",
    "FormerSpace": "scale usual shape_only",
    "Discriminant": "centres axes",
    "LocalModes": "modes vocabulary=model issued names calibration until",
    "IntersectionModel": "gauge=load_scale centres spread",
    "LoadScale": "usual falling",
    "Baselines": "witnesses=references zero_limit value_limit high ceiling leap wide_zero_limit",
    "OtherBaselines": "by_measure",
    "ExpectedValues": "by_measure",
    "Expected": "span_s owner usual variation patterns spread threshold emphasis",
    # The engine's checkpoint
    "Progress": "outcomes ticks refitted_at job_at partition_at refits_heeded=refits_done "
    "trimmed_on changes rezone stretched_until approaches joined_at",
    "Lives": "first last",
    "Unheard": "approaches",
    "Outcomes": "accepted duplicate late rejected",
    "EngineState": "recorder=preprocessor running=smoother areas local lookback unusual library "
    "zoning clocks others anomalies plans",
    "Reached": "time library zoning tick_entries",
    "Announced": "areas local lookback unusual library zoning clocks faults incidents anomalies "
    "known",
    "Layouts": "by_measure",
    "FedTicks": "by_measure",
    "MeasureTicks": "numbers values readings",
    "RunningPlans": "by_intersection",
    "Adviser": "advice switched_at mode began trusted_at",
    "AnomalyWatch": "anomalies pools",
    "Anomalies": "open memories",
    "Anomaly": "finding column departures",
    "Departure": "measure intersection columns sums heard_at doubt",
    "Memory": "time approaches intersections shifts named",
    "OtherMeasure": "preprocessor smoother lately",
    "Cutter": "span_s fast slow noise unrest latest stride opened until allowed_s drift calm "
    "signals steps",
    "Rows": "start span_s moments",
    "ClockWatch": "faulty",
    "Tally": "open_start sums marks",
    "Preprocessor": "measure presence health pool tick before incidents tally cutter",
    "Presence": "tick_s value heard interval steps known",
    "Health": "measure tick_s fault memory",
    "Downsampler": "span_s open_start total count",
    "IncidentWatch": "memory= holds noise flows incidents",
    "Incident": "head began members area held_at holds_then full_at ended flow",
    "Smoother": "quick recent earlier",
    "Average": "memory_s time mean weight",
    "AreaWatch": "ids tracker board=current adviser new_plans",
    "NewPlans": "running gains gauge",
    "Gauge": "since usual sums own novel_s",
    "LocalWatch": "ids filter board=current",
    "Tracker": "mode strange=novel alive_since damper",
    "Damper": "step memory",
    "Filter": "scores current waited plain highest flapping",
    "CurrentModes": "quiet_start ids shown since confidence",
    "Lookback": "mark kept",
    "UnusualWatch": "areas slot",
    "_AreaState": "mode since previous surprising odd odd_since episode",
    "Oddity": "mode name reason previous usual usual_name probability began_at observed expected "
    "intersection",
    # Live sources. Their tables are arrays of records, whose fields' names are stored as they are.
    "BinnerState": "opening watermark doubts=unconfirmed clocks stand_ins stale newest_ms others",
    "FirstReadings": "waiting moments cadence",
    "Cadence": "tick_s margin_ms",
    "Readings": "records samples",
    "Watermark": "closed reached_ms active senders open partitions pace_ms off_grid now "
    "last_arrival resumed unreviewed",
    "Unconfirmed": "held front_ms archive_until",
    "ClockFaults": "clocks",
    "StandIns": "late due",
    "StaleRows": "marks fresh",
    "LastLive": "time",
    "Position": "topic_id offset stamp_ms",
    "Offsets": "topic_id skipped partitions now",
    "Partition": "next_offset epoch short reported caught_up read_until",
}
"""Of each class that may be stored."""


CONVERTED = {"Prototypes": ("space", "from_3")}
"""Classes whose older form no renaming can mend: a field that only it has, and the module in
`migrations` whose `convert` reads it."""
