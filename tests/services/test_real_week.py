from benchmarks.real_feeds import week


def test_melbournes_week_has_its_peaks_on_weekdays_only(shared):
    days = week(shared("feeds"), "Melbourne")
    ids = {
        day: ([m.split()[0] for m in at], [m.split()[0] for m in all_])
        for day, (at, all_) in days.items()
    }
    mornings = {at[1] for day, (at, _) in ids.items() if day.weekday() < 5}
    for day, (at, changes) in ids.items():
        assert len(set(at)) == 4 if day.weekday() < 5 else not mornings & set(changes)
        assert len(changes) <= 16
    assert len({id_ for _, changes in ids.values() for id_ in changes}) <= 10
    assert "Weekday morning peak" in next(iter(days.values()))[0][1]
