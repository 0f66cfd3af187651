package shop;

import vendor.Prices;

/** Spends its time in a library. */
public class Shop {
    static long checkout() { return Prices.total(); }

    public static void main(String[] arguments) { System.out.println(checkout() != 0); }
}
