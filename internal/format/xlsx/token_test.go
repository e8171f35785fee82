package xlsx

import (
	"archive/zip"
	"bufio"
	"encoding/xml"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tranche/tranche/internal/format"
)

func TestTokensAreThoseOfTheStandardLibrary(t *testing.T) {
	some := func(pieces ...string) *rapid.Generator[string] {
		return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 4), func(p []string) string { return strings.Join(p, "") })
	}
	attributes := some(" ", "\r\n", ` r="A1"`, ` x:s = 'a">/'`, ` t="&lt;&#233;="`, ` u=""`)
	content := some("é", " > ", "\r\n", "\r", "&amp;", "&#13;", "&#x1F600;", `"'`, "<![CDATA[<a>&amp;]]>", "<![CDATA[]]>", "<!-- <a> ' -->", "<?a > ?>", "<b/>", "<x:b ></x:b\n>")
	rapid.Check(t, func(t *rapid.T) {
		document := "<x:a" + attributes.Draw(t, "attributes") + ">" + content.Draw(t, "content") + "</x:a>"
		var want struct {
			Attributes []xml.Attr `xml:",any,attr"`
			Text       string     `xml:",chardata"`
		}
		require.NoError(t, xml.Unmarshal([]byte(document), &want))

		p := &part{tokens: bufio.NewScanner(iotest.OneByteReader(strings.NewReader(document)))}
		p.tokens.Split(splitXML)
		name, _ := p.child(0)
		require.Equal(t, "a", name)
		require.Len(t, p.latest.attributes, len(want.Attributes))
		for _, a := range want.Attributes {
			require.Equal(t, a.Value, p.latest.attr(a.Name.Local))
		}
		require.Equal(t, want.Text, string(p.appendText(nil)))
		require.NoError(t, p.err)
	})
}

func TestMalformedXMLIsRefused(t *testing.T) {
	for _, cell := range []string{`<c t=s/>`, `<c t/>`, `<c t="&"/>`, "<c t=\"\xe9\"/>", "<>", "</c>", "a & b", "&nbsp;", "\xe9", "1</c>"} {
		got := read(t, format.File{}, save(t, book(rowOf("a")+rowOf(cell)).zipped(t, zip.Store)))
		require.ErrorContains(t, got.err, "the XML is malformed at", cell)
	}
}
