# Every count here is known, and each routine that ends in `-done` is called from the top level.
use MONKEY-SEE-NO-EVAL;
use NativeCall;
use nqp;

sub sorted($n) {
    given $n {
        when 0 { 'none' }
        when 1 { 'one' }
        default { 'many' }
    }
}
sub when-done() { 1 }
sorted($_ % 3) for ^30;
when-done;

multi parity($n where * %% 2) { 'even' }
multi parity($n) { 'odd' }
sub threaded(Int $n) { $n }
class Width { method unsigned(uint $n --> uint) { $n } }
sub binding-done() { 1 }
parity($_) for ^10;
my $any = threaded(1 | 2);
loop (my uint $u = 0; $u < 20_000; $u++) { Width.unsigned($u) }
binding-done;

sub skip-odd(int $n) { next if $n % 2; $n }
sub after-skip() { 1 }
sub skipping() {
    loop (my int $i = 0; $i < 20_000; $i++) {
        skip-odd($i);
        after-skip;
    }
}
skipping;

sub far-skip(int $n) { LEAVE { }; next if $n % 500 == 0; $n }
sub between(int $n) { far-skip($n) }
sub after-catch() { 1 }
sub catching() {
    loop (my int $i = 0; $i < 20_000; $i++) {
        between($i);
        after-catch;
    }
}
catching;

sub endless() { loop { take 1 } }
sub dropping-done() { 1 }
(gather endless).head(3).eager for ^100;
dropping-done;

sub labs(long --> long) is native { * }
sub qsort(CArray[int32], size_t, size_t, &compare (Pointer, Pointer --> int32)) is native { * }
sub compare(Pointer $, Pointer $ --> int32) { 0 }
sub magnitude(int $n) { labs($n) }
loop (my int $n = 0; $n < 20_000; $n++) { magnitude($n) }
qsort(CArray[int32].new(1, 2), 2, 4, &compare);

role Marked { }
sub mix($object) { $object does Marked }
mix(class { }.new) for ^7;

class Kept { has $.n }
class Dropped { has $.n }
class Aged { has $.n }
my @kept;
sub keep() {
    loop (my int $i = 0; $i < 3000; $i++) {
        my $n = $i + 1;
        @kept.push: Kept.new(:$n);
    }
}
sub drop() { Dropped.new(n => $_) for ^5000 }
sub age() {
    my @aged = (^400).map: { Aged.new(n => $_) };
    $*VM.request-garbage-collection for ^3;
    @aged[$_] = 0 for ^400;
}
keep;
drop;
age;
# What is promoted decides when a collection is full.
my @ballast;
for ^4 {
    @ballast.push: buf8.allocate(30_000_000);
    $*VM.request-garbage-collection for ^2;
    @ballast.pop;
}

sub evaluate() { EVAL 'sub evaluated() { 1 }; evaluated' }
evaluate;

my $lock = Lock.new;
my $waited;
sub contend() {
    my int $start = nqp::time;
    $lock.lock;
    my int $end = nqp::time;
    $waited = $end - $start;
    $lock.unlock;
}
contend for ^3;
$lock.lock;
my $started = Promise.new;
my $rival = Thread.start(:name<rival>, { $started.keep; contend });
await $started;
sleep 0.4;
$lock.unlock;
$rival.finish;
say $waited;
