package units

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDuration(t *testing.T) {
	for _, text := range []string{"90s", "1m30s", "1m 30s", "1.5 Minutes", "90 secs", "90000ms", "90S"} {
		d, err := Duration(text)
		require.NoError(t, err, text)
		assert.Equal(t, 90*time.Second, d, text)
	}
	for text, message := range map[string]string{"90": "has no unit", "1.5": "has no unit", "soon": "not a duration", "": "not a duration", "1 30s": "not a duration"} {
		_, err := Duration(text)
		assert.ErrorContains(t, err, message, text)
	}
}

func TestBytes(t *testing.T) {
	for _, text := range []string{"512M", "512m", "512Mi", "512 MB", "512MiB", "0.5g", "536870912"} {
		size, err := Bytes(text)
		require.NoError(t, err, text)
		assert.EqualValues(t, 512<<20, size, text)
	}
	for _, text := range []string{"", "-1M", "1,5G", "lots", "1e30", "NaN", "99999999999P"} {
		_, err := Bytes(text)
		assert.ErrorContains(t, err, "not a size", text)
	}
}

func FuzzUnitsReadWhatTheyWrite(f *testing.F) {
	for _, seed := range []string{"1h30m", "2 hours", "10m0s", "0", "-5s", "1.5GiB", "1023", "9007199254740993"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if d, err := Duration(text); err == nil {
			again, err := Duration(ShortDuration(d))
			require.NoError(t, err)
			assert.Equal(t, d, again)
		}
		if size, err := Bytes(text); err == nil {
			again, err := Bytes(ShortBytes(size))
			require.NoError(t, err)
			assert.Equal(t, size, again)
		}
	})
}
