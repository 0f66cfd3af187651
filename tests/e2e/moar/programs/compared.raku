# Runs under both profilers. It keeps to what MoarVM's own follows without losing its place.
class Point {
    has $.x;
    method scaled($by) { Point.new(x => $!x * $by) }
}
class Oops is Exception { }

sub fib($n) { $n < 2 ?? $n !! fib($n - 1) + fib($n - 2) }
sub even($n) { $n == 0 ?? True !! odd($n - 1) }
sub odd($n) { $n == 0 ?? False !! even($n - 1) }

sub descend($n) { $n ?? descend($n - 1) !! Oops.new.throw }
sub recovered() { Point.new(x => 0) }
sub attempt() {
    try descend(4);
    recovered;
}

sub made($n) { Point.new(x => $n) }
sub produce() { take made($_) for ^50 }
sub consume() {
    my $sum = 0;
    $sum += .x for gather produce;
    $sum
}

sub job($n) { made($n).scaled(2).x + fib(8) }
sub waiter($promise) {
    await $promise;
    recovered;
}

sub twice($n) { $n + $n }
sub hot() {
    my $point = Point.new(x => 1);
    loop (my int $i = 0; $i < 100_000; $i++) {
        $point = $point.scaled(1);
        twice($i);
    }
}

sub size-of(@values, $at) {
    @values[$at].defined
}
sub surprised() {
    my @values = 1, 1.5e0;
    loop (my int $i = 0; $i < 60_000; $i++) {
        size-of(@values, $i < 59_500 ?? 0 !! 1);
    }
}

say fib(20);
say even(40);
attempt for ^20;
say consume;
hot;
surprised;
say await (^4).map: -> $n { start job($n) };
say await(start waiter(Promise.in(0.05))).x;
