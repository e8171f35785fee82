package wire

import (
	"encoding/binary"
	"encoding/hex"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/zeebo/xxh3"

	"github.com/tranche/tranche/internal/engine/checkpoint"
	"github.com/tranche/tranche/internal/partition"
)

func sample() (Head, []Record) {
	return Head{
			ID:      ID{Step: "000102030405060708090a0b0c0d0e0f", Epoch: 2, Seq: 3},
			Span:    checkpoint.Span{Start: 4, Count: 3, Digest: 5, FirstKey: []byte("k"), LastKey: []byte("mm")},
			Section: 6,
		}, []Record{
			{Form: Raw, Line: 300, Bytes: []byte("a,b")}, {Form: Item, Bytes: []byte{}}, {Form: Unreadable, Line: 1, Bytes: []byte{0}, Reason: "no"},
		}
}

func encode(h Head, records []Record) []byte {
	message := make([]byte, HeaderSize)
	for _, r := range records {
		message = AppendRecord(message, r)
	}
	return Seal(message, h)
}

func recordsOf(t *testing.T, c Chunk) (records []Record) {
	for position, r := range c.Records() {
		require.Equal(t, c.Span.Start+int64(len(records)), position)
		records = append(records, r)
	}
	return records
}

func TestAChunkHasItsDocumentedLayout(t *testing.T) {
	head, records := sample()
	message := encode(head, records)
	assert.Equal(t, "TRNC\x01", string(message[:5]))
	assert.Equal(t, xxh3.Hash(message[13:]), binary.BigEndian.Uint64(message[5:]))
	assert.Equal(t, head.Step+"0000000000000002"+"0000000000000003"+"0000000000000004"+"0000000000000003"+"0000000000000005"+"0000000000000006"+
		"00"+"00000001"+"00000002"+"00ac0203612c62"+"010000"+"02010100026e6f"+"6b"+"6d6d", hex.EncodeToString(message[13:]))

	c, err := Decode(message)
	require.NoError(t, err)
	assert.Equal(t, head, c.Head)
	assert.Equal(t, records, recordsOf(t, c))
}

func TestAnyDamageIsNoticed(t *testing.T) {
	message := encode(sample())
	for i := range message {
		_, err := Decode(message[:i])
		require.ErrorIs(t, err, ErrGarbage, "cut at %d", i)
		flipped, want := slices.Clone(message), ErrGarbage
		if flipped[i] ^= 2; i == len(magic) {
			want = ErrVersion
		}
		_, err = Decode(flipped)
		require.ErrorIs(t, err, want, "flipped at %d", i)
	}
}

func TestAHeadMustAgreeWithItsRecords(t *testing.T) {
	for name, spoil := range map[string]func(*Head){
		"count":    func(h *Head) { h.Span.Count++ },
		"start":    func(h *Head) { h.Span.Start = -1 },
		"overflow": func(h *Head) { h.Span.Start = 1<<63 - 2 },
		"parcel":   func(h *Head) { h.ByReference = true },
	} {
		head, records := sample()
		spoil(&head)
		_, err := Decode(encode(head, records))
		assert.ErrorIs(t, err, ErrGarbage, name)
	}
}

func TestAPartitionHasAVersionOfItsOwn(t *testing.T) {
	head, _ := sample()
	head.Partition = &partition.Partition{Reference: []byte("at"), Records: 3, Bytes: 9, Preceding: 4}
	message := encode(head, nil)
	assert.Equal(t, "TRNC\x02", string(message[:5]))
	assert.Equal(t, `{"reference":"YXQ=","records":3,"bytes":9,"preceding":4}kmm`, string(message[HeaderSize:])) //nolint:testifylint // the keys follow the JSON
	c, err := Decode(message)
	require.NoError(t, err)
	assert.Equal(t, Chunk{Head: head}, c)

	for name, p := range map[string]partition.Partition{
		"other records": {Reference: []byte("at"), Records: 4}, "too few positions": {Records: 3}, "size": {Reference: []byte("at"), Records: 3, Bytes: -1},
	} {
		head.Partition = &p
		_, err := Decode(encode(head, nil))
		assert.ErrorIs(t, err, ErrGarbage, name)
	}
}

func TestReplies(t *testing.T) {
	reply := Reply{Version: replyVersion, Step: "s", Epoch: 2, Committed: []Commit{{Seq: 3, Digest: 1<<61 - 2}}}
	assert.JSONEq(t, `{"version":1,"step":"s","epoch":2,"worker":"","committed":[{"seq":3,"digest":"2305843009213693950"}]}`, string(reply.Encode()))
	decoded, err := DecodeReply(reply.Encode())
	require.NoError(t, err)
	assert.Equal(t, reply, decoded)
	for message, want := range map[string]error{"": ErrGarbage, "null": ErrGarbage, "[1]": ErrGarbage, `{"version":2}`: ErrVersion} {
		_, err := DecodeReply([]byte(message))
		assert.ErrorIs(t, err, want, message)
	}
}

func FuzzDecode(f *testing.F) {
	head, records := sample()
	f.Add(encode(head, records))
	head.ByReference = true
	f.Add(encode(head, nil))
	f.Add(Reply{Committed: []Commit{{Seq: 1}}}.Encode())
	f.Fuzz(func(t *testing.T, message []byte) {
		_, _ = DecodeReply(message)
		if message = slices.Clone(message); len(message) >= checkedFrom { // or nothing would get past the checksum
			binary.BigEndian.PutUint64(message[checksumAt:], xxh3.Hash(message[checkedFrom:]))
		}
		c, err := Decode(message)
		if err != nil {
			return
		}
		records := recordsOf(t, c)
		require.True(t, c.ByReference || int64(len(records)) == c.Span.Count)
		require.Greater(t, c.Span.End(), c.Span.Start)
		again, err := Decode(encode(c.Head, records))
		require.NoError(t, err)
		require.Equal(t, c.Head, again.Head)
		require.Equal(t, records, recordsOf(t, again))
	})
}
