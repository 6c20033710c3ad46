package plan

import (
	"fmt"
	"math"

	"github.com/hjlearn/hjlearn/kernels"
)

// Gemm sets C to A·B, or adds A·B to it. C is column-major, as cuBLAS requires.
type Gemm struct {
	C, A, B    View
	Accumulate bool
	TF32       bool // the factors may be rounded to TF32
}

// View is a matrix whose columns, or rows if it is RowMajor, are dense and start Pitch numbers apart.
type View struct {
	At                   kernels.Addr
	Rows, Columns, Pitch int
	RowMajor             bool
}

func view(m kernels.Matrix) View {
	rows, columns := m.Dims()
	return View{At: m.At, Rows: rows, Columns: columns, Pitch: max(1, m.Columns), RowMajor: !m.Transposed}
}

func (b *batchPlanner) tableView(t kernels.Table) View {
	return View{At: t.At, Rows: b.rows, Columns: t.Columns, Pitch: t.Rows}
}

func (v View) transposed() View {
	v.Rows, v.Columns, v.RowMajor = v.Columns, v.Rows, !v.RowMajor
	return v
}

// gemm checks a product and brings it to the form that cuBLAS takes.
func (p *planner) gemm(g Gemm) Gemm {
	if g.A.Rows != g.C.Rows || g.A.Columns != g.B.Rows || g.B.Columns != g.C.Columns {
		p.fail(fmt.Errorf("%d×%d times %d×%d is not %d×%d", g.A.Rows, g.A.Columns, g.B.Rows, g.B.Columns, g.C.Rows, g.C.Columns))
	}
	for _, v := range []View{g.C, g.A, g.B} {
		if side := max(v.Rows, v.Columns, v.Pitch); side > math.MaxInt32 {
			p.fail(fmt.Errorf("%w: cuBLAS takes no matrix with a side of %d", kernels.ErrMemory, side))
		}
	}
	if g.C.RowMajor { // Cᵀ = Bᵀ·Aᵀ
		g.C, g.A, g.B = g.C.transposed(), g.B.transposed(), g.A.transposed()
	}
	p.Products = append(p.Products, g)
	return g
}
