"""A quadrotor, seen as a disc, keeps clear of a vertical cylinder."""
arm = param("arm", 0.17)
radius = param("radius", 0.5)

x, y, z = [state(name, -3, 3) for name in ("x", "y", "z")]
qw, qx, qy, qz = [state(name, -1, 1) for name in ("qw", "qx", "qy", "qz")]
vx, vy, vz = [state(name, -5, 5) for name in ("vx", "vy", "vz")]
wx, wy, wz = [state(name, -5, 5) for name in ("wx", "wy", "wz")]
unit([qw, qx, qy, qz])

thrust = control("thrust", -20, 20)
ax = control("ax", -8, 8)
ay = control("ay", -8, 8)
az = control("az", -4, 4)

# The body's upward axis.
nx = 2 * (qw * qy + qx * qz)
ny = 2 * (qy * qz - qw * qx)
nz = 1 - 2 * (qx * qx + qy * qy)

dynamics({
    x: vx,
    y: vy,
    z: vz,
    qw: -(wx * qx + wy * qy + wz * qz) / 2,
    qx: (wx * qw + wz * qy - wy * qz) / 2,
    qy: (wy * qw - wz * qx + wx * qz) / 2,
    qz: (wz * qw + wy * qx - wx * qy) / 2,
    vx: thrust * nx,
    vy: thrust * ny,
    vz: thrust * nz - 9.8,
    wx: ax - 5 / 9 * wy * wz,
    wy: ay + 5 / 9 * wx * wz,
    wz: az,
})

# How far the disc extends along the line to the cylinder's axis.
r = hypot(x, y)
extent = arm * r * abs(nz) / sqrt(max(pow(x * nx + y * ny, 2) + pow(r * nz, 2), 1e-12))
avoid(max(r - extent, 0) - radius, horizon = 1.0)
