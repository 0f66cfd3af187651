# Parses a log of orders with a grammar, and reports on them: objects, hashes, sorting and gather.
grammar Log {
    token TOP { <entry>+ %% "\n" }
    token entry { <id> ' ' <customer> ' ' <item>+ % ',' }
    token id { \d+ }
    token customer { \w+ }
    token item { $<name>=\w+ ':' $<count>=\d+ '@' $<price>=[\d+ '.' \d+] }
}

class Item {
    has Str $.name;
    has Int $.count;
    has Rat $.price;
    method cost { $!count * $!price }
}

class Order {
    has Int $.id;
    has Str $.customer;
    has Item @.items;
    method total { @!items.map(*.cost).sum }
}

class Actions {
    method TOP($/) { make $<entry>.map(*.made).list }
    method entry($/) { make Order.new(id => +$<id>, customer => ~$<customer>, items => $<item>.map(*.made)) }
    method item($/) { make Item.new(name => ~$<name>, count => +$<count>, price => $<price>.Rat) }
}

sub write-log($size) {
    join "\n", (^$size).map: -> $id {
        my @items = (0 .. $id % 4).map: { "part{($id * 7 + $_) % 90}:{1 + $_}\@{1 + $id % 50}.25" };
        "$id customer{$id % 200} @items.join(',')"
    }
}

sub large(@orders) {
    gather for @orders -> $order {
        take $order if $order.total > 100;
    }
}

for ^(@*ARGS[0] // 1) {
    my @orders = Log.parse(write-log(1000), actions => Actions).made;
    my %spent;
    %spent{.customer} += .total for large(@orders);
    say %spent.sort({ -.value, .key }).head(3);
}
