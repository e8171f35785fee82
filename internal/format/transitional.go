package format

import seam "github.com/tranche/tranche/internal/format/internal/format"

// These keep their names here once the files of internal/format have moved up.
type (
	Output         = seam.Output
	Encoder        = seam.Encoder
	EncoderOptions = seam.EncoderOptions
)
