# Little but calls and short-lived integers, where probes cost the most.
sub fib($n) { $n < 2 ?? $n !! fib($n - 1) + fib($n - 2) }
say fib(+(@*ARGS[0] // 28));
