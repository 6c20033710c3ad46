"""A drone follows a planner that can change its velocity at once (metres, seconds). Minus the largest value bounds the error."""
planned = param("planned_speed", 1.0)
thrust = param("acceleration", 2.0)
error = state("error", -1.5, 1.5)
speed = state("speed", -2.5, 2.5)
push = control("push", -thrust, thrust)
plan = disturbance("plan", -planned, planned)

dynamics({error: speed - plan, speed: push})
avoid(-abs(error), horizon = inf)
