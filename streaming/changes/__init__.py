"""Changes of the site itself: its detectors, its settings and its network.

Each is worked on a folder as it is stored. So a running service commits, carries the change out and
opens the folder again, all between two ticks and without letting go of its senders.
"""
