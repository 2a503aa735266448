berth_test(embedding LINKS berth::berth)
