"""The classes of receivers and arguments."""

PROGRAM = """
    class Circle; def area(scale, unit: nil) = 1; end
    class Square; def area(scale, unit: nil) = 2; end
    shapes = [Circle.new] * 30 + [Square.new] * 30
    shapes.each { _1.area(1.5, unit: :cm) } # shapes
    [1, 1.0, :a, "b", nil, [], {}].each { _1.frozen? } # anything
    table = {}
    ([1] * 9 + ["one"]).each { table.key?(_1) } # keys
    """


def test_sites_show_the_classes_and_targets_that_they_saw(ruby):
    profile = ruby.record(PROGRAM, "types")

    def site(marker, operand):
        where = f"site_line = {profile.line(marker)} and operand = '{operand}'"
        [(number, state)] = profile.rows(f"select id, state from sites where {where}")
        seen = f"""select type, count from site_types where site = {number}
                   union select target, count from site_targets where site = {number}"""
        return state, dict(profile.rows(seen))

    assert site("# shapes", "receiver of area") == ("polymorphic", {"Circle": 30, "Square": 30})
    assert site("# shapes", "target of area")[1] == {"Circle#area": 30, "Square#area": 30}
    assert site("# shapes", "argument 1 of area") == ("monomorphic", {"Float": 60})
    assert site("# shapes", "argument unit: of area") == ("monomorphic", {"Symbol": 60})
    assert site("# anything", "receiver of frozen?")[0] == "megamorphic"
    assert site("# keys", "argument 1 of key?") == (
        "skewed-polymorphic",
        {"Integer": 9, "String": 1},
    )


def test_a_site_stops_at_the_limit_and_starts_again_for_a_new_type(ruby):
    profile = ruby.record(PROGRAM, "types", "--type-limit=20")
    seen = """select type, count from site_types
              where site = (select id from sites where operand = 'receiver of area')"""
    assert dict(profile.rows(seen)) == {"Circle": 20, "Square": 20}
