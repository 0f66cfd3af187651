return function(item)
    return item.count * item.price
end
