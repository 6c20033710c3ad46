package export

import (
	"fmt"

	"github.com/hjlearn/hjlearn/internal/modelfile"
)

// maxAxes bounds a grid, and the code that interpolates one, which doubles with each axis.
const maxAxes = 6

// checkSize refuses a model that has more numbers than a format should hold.
func checkSize(file *modelfile.File, format string, limit int) error {
	remedy := "train a smaller model, or on a smaller map"
	if grid := file.Grid; grid != nil {
		if remedy = "solve with fewer --nodes or --slices, or export a trained model"; len(grid.Axes) > maxAxes {
			return fmt.Errorf("a grid is exported for at most %d states; export a trained model", maxAxes)
		}
	}
	if count := file.Numbers(); count > limit {
		return fmt.Errorf("the model has %d numbers, and %s is written for at most %d; %s", count, format, limit, remedy)
	}
	return nil
}
