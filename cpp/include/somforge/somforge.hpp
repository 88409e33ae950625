#pragma once

// The C++ interface, except for lvq.hpp and pak.hpp. Invalid input throws std::invalid_argument,
// and a job that cannot fit in memory throws std::bad_alloc. Both messages name the cause.

#include "somforge/analysis/analysis.hpp"
#include "somforge/analysis/clusters.hpp"
#include "somforge/analysis/map_statistics.hpp"
#include "somforge/analysis/outliers.hpp"
#include "somforge/evaluation/model_selection.hpp"
#include "somforge/evaluation/quality.hpp"
#include "somforge/incremental.hpp"
#include "somforge/measures.hpp"
#include "somforge/recipe.hpp"
#include "somforge/scaling.hpp"
#include "somforge/train.hpp"
#include "somforge/tuning.hpp"
