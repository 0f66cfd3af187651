"""What counts as one function, and what it is called."""

from harness import vmscope


def test_functions_are_named_as_ruby_names_them(ruby):
    profile = ruby.record(
        """
        module Outer
          module Mixin
            def mixed = nil
          end
          class Foo
            include Mixin
            attr_reader :size
            def bar = [1].each { [2].each { nil } }
            def self.baz = nil
            define_method(:made) { nil }
            alias other bar
          end
        end
        foo = Outer::Foo.new
        def foo.single = nil
        foo.bar; foo.other; foo.mixed; foo.size; foo.made; foo.single; Outer::Foo.baz
        Class.new { def nameless = nil }.new.nameless
        Math.sqrt(2)
        """,
        "calls",
    )
    found = {row[0]: row[1:] for row in profile.rows("select function, kind, calls from functions")}
    expected = {
        "Outer::Foo#bar": ("script", 2),
        "block in Outer::Foo#bar": ("script", 2),
        "block (2 levels) in Outer::Foo#bar": ("script", 2),
        "Outer::Foo.baz": ("script", 1),
        "Outer::Mixin#mixed": ("script", 1),
        "Outer::Foo#size": ("native", 1),
        "Outer::Foo#made": ("script", 1),
        "#<Outer::Foo>.single": ("script", 1),
        "#<Class>#nameless": ("script", 1),
        "<class:Foo>": ("script", 1),
        "Array#each": ("native", 4),
        "Math.sqrt": ("native", 1),
    }
    assert {name: found.get(name) for name in expected} == expected
    assert not [name for name in found if "VMScope" in name or "0x" in name]
    place = profile.rows("select file, line from functions where function = 'Outer::Foo.baz'")
    assert place == [("app.rb", profile.line("def self.baz"))]


def test_samples_and_calls_give_the_same_names(ruby, mode):
    profile = ruby.record(
        """
        class Foo
          define_method(:made) { "a" =~ /a/; matched }
          def matched = ("b" =~ /b/; [1].each { kept = proc { Foo.rescuing }; kept.call })
          def self.rescuing
            raise "once"
          rescue StandardError
            spin(40)
          end
        end
        Foo.new.made
        """,
        mode,
    )
    assert profile.callers("Foo#made").keys() == {"<main>"}
    assert profile.callers("Foo#matched").keys() == {"Foo#made"}
    assert profile.callers("Foo.rescuing").keys() == {"block (2 levels) in Foo#matched"}
    assert profile.callers("Object#spin").keys() == {"Foo.rescuing"}


def test_closures_are_one_function_and_namesakes_are_two(ruby):
    profile = ruby.record(
        """
        def closure(n) = -> { n }
        10_000.times { closure(_1).call }
        def twin = 1
        twin
        def twin = 2
        twin; twin
        """,
        "calls",
    )
    assert profile.rows(
        "select calls from functions where function = 'block in Object#closure'"
    ) == [(10_000,)]
    twins = profile.rows("select calls from functions where function = 'Object#twin' order by line")
    assert twins == [(1,), (2,)]


def test_code_at_a_reused_address_is_not_taken_for_the_old(ruby):
    profile = ruby.record(
        """
        300.times do |n|
          klass = Class.new
          klass.class_eval("attr_reader :r#{n}; def m#{n} = [1].each { r#{n} }", "made#{n}.rb")
          klass.new.send("m#{n}")
          GC.start(full_mark: n % 30 == 0) if n % 3 == 0
        end
        """,
        "calls",
    )
    for pattern in ("#<Class>#m%", "#<Class>#r%", "block in #<Class>#m%"):
        counts = f"select count(*), max(calls) from functions where function like '{pattern}'"
        assert profile.rows(counts) == [(300, 1)]


def test_methods_made_at_run_time_keep_their_names_and_counts(ruby):
    profile = ruby.record(
        """
        class Foo
          %i[one two].each { |name| define_method(name) { name } }
          def method_missing(name) = name
        end
        foo = Foo.new
        foo.one; foo.two; foo.two; foo.absent
        5.times { Foo.class_eval("def again = nil", "again.rb", 7); foo.again }
        """,
        "calls",
    )
    assert [profile.of(f"Foo#{name}") for name in ("one", "two", "method_missing")] == [1, 2, 1]
    again = profile.rows("select file, line, calls from functions where function = 'Foo#again'")
    assert again == [("again.rb", 7, 5)]


def test_odd_names_and_paths_stay_text(ruby):
    profile = ruby.record(
        r"""
        name = "a\"b\tc\nd;e\e[31m</script>\xFF".b
        Object.class_eval("define_method(name) { spin(5) }", "dir é/\e[2J\xFE.rb")
        send(name)
        """,
        "calls",
    )
    odd = "from functions where instr(function, '</script>') and instr(file, 'dir é/')"
    assert profile.value(f"select calls {odd}") == 1
    text = vmscope("report", profile.path, "--limit", "100").stdout
    assert "</script>" in text
    assert "\x1b" not in text


def test_blocks_on_one_line_are_told_apart(ruby, mode):
    profile = ruby.record(
        "one, two = -> { spin(20) }, -> { spin(20) }\none.(); two.(); two.()\n", mode
    )
    blocks = "select function, calls from functions where function like 'block in <main>%'"
    counts = (1, 2) if mode == "calls" else (None, None)
    assert dict(profile.rows(blocks)) == {
        "block in <main> (column 14)": counts[0],
        "block in <main> (column 31)": counts[1],
    }


def test_a_block_that_survives_one_collection_is_not_taken_for_a_later_one(ruby):
    profile = ruby.record(
        """
        def render(n)
          block = eval("proc { 1 }", nil, "page#{n}.erb")
          block.call
          GC.start(full_mark: false)
          block.call
          nil
        end
        300.times { render(_1); GC.start(full_mark: false) }
        """,
        "calls",
    )
    blocks = "from functions where file like 'page%' and function like 'block%'"
    assert profile.rows(f"select calls, count(*) {blocks} group by 1") == [(2, 300)]


def test_code_that_keeps_being_loaded_leaves_memory_bounded(ruby):
    profile = ruby.record(
        """
        def resident = File.read("/proc/self/statm").split[1].to_i * 4096
        # Left to itself, Ruby's own heap may grow by as much as the bound.
        def batch(numbers)
          numbers.each do |n|
            eval("[1].each { n.abs }", nil, "made#{n}.rb")
            GC.start if n % 500 == 0
          end
        end
        batch(0...10_000)
        before = resident
        batch(10_000...25_000)
        report(growth: resident - before)
        """,
        "calls,types,alloc",
        "--max-nodes=1000",
    )
    assert profile.facts["growth"] < 15_000 * 100
    assert any("names" in what for what in profile.losses())
