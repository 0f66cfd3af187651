say (^2000).map({ "order $_".chars }).sum;
