"""A rocket flies to its landing pad; with wall=1 it must miss the ground and a wall beside the pad."""
wall = param("wall", 0)

x = state("x", -150, 150)
y = state("y", 10, 150)
theta = angle("theta")
vx = state("vx", -200, 200)
vy = state("vy", -200, 200)
omega = state("omega", -10, 10)

u1 = control("u1")
u2 = control("u2")
ball([u1, u2], param("thrust", 250.0))

dynamics({
    x: vx,
    y: vy,
    theta: omega,
    vx: u1 * cos(theta) - u2 * sin(theta),
    vy: u1 * sin(theta) + u2 * cos(theta) - 9.81,
    omega: 0.3 * u1,
})

def box_distance(dx, dy):
    return hypot(max(dx, 0), max(dy, 0)) + min(max(dx, dy), 0)

obstacle = min(y, box_distance(abs(x + 25) - 5, abs(y - 50) - 50)) if wall else None
margin = max(abs(x) - 20, y - 20)
reach(where(margin >= 0, margin / 150, margin / 10), horizon = 1.0, obstacle = obstacle)
