# Recursion, exceptions, continuations, threads, a lock and garbage.
sub down($n) { $n ?? 1 + down($n - 1) !! die 'bottom' }

my $lock = Lock.new;
my $total = 0;
await do for ^3 {
    start for ^60 -> $round {
        try down(20);
        my $words = gather for 1..20 { take 'w' x $_ }
        for @$words -> $word { $lock.protect: { $total += "$word$round".chars } }
    }
}
say $total;
