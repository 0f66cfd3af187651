"""Which code counts as the user's own, where its path does not tell."""

DATACLASS = """
import dataclasses
@dataclasses.dataclass
class Point:
    x: int
def make(): return Point(1)
make()
"""


def library_marks(profile, name):
    return profile.rows(f"select file, library from functions where function = '{name}'")


def test_a_method_that_a_library_generates_is_library_code(python):
    profile = python.profile(DATACLASS, "calls")
    assert library_marks(profile, "Point.__init__") == [("<string>", 1)]
    assert [library for _, library in library_marks(profile, "make")] == [0]


def test_a_program_that_is_given_as_a_string_is_the_users_own(python):
    profile = python.record(["-c", DATACLASS], "--record", "calls")
    assert library_marks(profile, "make") == [("<string>", 0)]


def test_a_string_that_the_user_executes_is_the_users_own(python):
    profile = python.profile('exec("def plugin(): pass\\nplugin()")', "calls")
    assert library_marks(profile, "plugin") == [("<string>", 0)]


def test_string_code_that_ran_before_the_users_string_was_seen_is_the_users_too(python):
    program = """
        eval(compile("lambda: 1", "<string>", "eval").replace(co_name="no_top_level"))()
        exec("pass")
        """
    assert library_marks(python.profile(program, "calls"), "<lambda>") == [("<string>", 0)]


def test_the_templates_of_the_systems_sphinx_are_library_code(python):
    system = "/usr/share/sphinx/themes/basic/layout.html"
    own = str(python.folder / "layout.html")
    profile = python.profile(
        f"""
        for path in {[system, own]}:
            exec(compile("def render(): pass\\nrender()", path, "exec"))
        """,
        "calls",
    )
    assert dict(library_marks(profile, "render")) == {system: 1, own: 0}
