/** The client of Muster, a thin layer on libmuster. Start at {@link muster.Muster}. */
module muster {
    exports muster;
}
