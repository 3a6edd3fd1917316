"""From readings to ticks. Live sources share the binner, and files share its rules.

    batch ─► validate ─► wrong clocks ─► buffer ─► watermark ─► ticks
                                            └─ late ─► history, and stand-ins for the next ticks

1. A reading whose time can be believed is never thrown away. If its tick has closed, it is late.
2. No tick closes before its end has come, unless the site is simulated.
3. Every reading tells of its sender's delay. Time follows the bulk of the senders.
4. A sender that is up to five minutes behind still counts live. Any other is shown as faulty.
"""
