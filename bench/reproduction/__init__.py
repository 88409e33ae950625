"""The experiments of Le Anh Tu's 2019 chapter and 2015 paper, with their published results."""
