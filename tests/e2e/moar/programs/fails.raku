# Its warning and its backtrace name lines that lie deep inside routines.
sub inner($n) {
    my @squares = (^$n).map: * ** 2;
    my %by-name = @squares.map: { "n$_" => $_ };
    say %by-name.elems;
    warn "careful";
    say callframe.line;
    die "failed with @squares[]";
}
sub outer() {
    say await start { 6 * 7 };
    LEAVE say 'left';
    inner(3);
}
END say 'ended';
if @*ARGS {
    say @*ARGS;
    exit 3;
}
outer;
