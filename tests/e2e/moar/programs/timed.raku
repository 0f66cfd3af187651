# Prints the CPU time of each part, by the main thread's own clock.
use NativeCall;

sub clock_gettime(int32, CArray[long] --> int32) is native { * }
sub usleep(uint32 --> int32) is native { * }
sub cpu-ns() {
    my $time = CArray[long].allocate(2);
    clock_gettime(3, $time);
    $time[0] * 1_000_000_000 + $time[1]
}

sub small(int $n --> int) { $n * $n % 7 }
sub arithmetic() {
    my int $sum = 0;
    loop (my int $i = 0; $i < 12_000_000; $i++) {
        $sum = $sum + small($i);
    }
}
sub fib($n) { $n < 2 ?? $n !! fib($n - 1) + fib($n - 2) }
sub recursion() { fib(27) }
sub strings() {
    my %seen;
    for ^120_000 {
        %seen{"key" ~ $_ % 500} = 1;
    }
}
sub resting() {
    usleep(100_000);
    sleep 0.1;
}

for &arithmetic, &recursion, &strings -> &part {
    my $before = cpu-ns;
    part;
    say &part.name, ' ', cpu-ns() - $before;
}
await start { resting };
resting;
