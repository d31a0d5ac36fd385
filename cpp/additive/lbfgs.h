// Minimises a strictly convex function from its gradients alone, by L-BFGS (Nocedal 1980).
#pragma once

#include <functional>
#include <vector>

namespace gradwood {

using Point = std::vector<double>;

// From the origin. `curvatures` is about the hessian's diagonal. It ends after so many gradients,
// or once the last few steps have together gained less than negligible().
Point minimise(const std::function<Point(const Point&)>& gradient_at, const Point& curvatures,
               size_t most_gradients, const std::function<double()>& negligible);

}  // namespace gradwood
