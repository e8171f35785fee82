package urlname

import (
	"crypto/rand"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOneObjectHasOneName(t *testing.T) {
	const base = "https://h.test/a.csv"
	objects := [][]string{
		{base, "HTTPS://h.test/a.csv#top", base + "?"},
		{
			base + "?X-Amz-Algorithm=A&X-Amz-Date=1&X-Amz-Signature=hush1", base + "?X-Amz-Signature=hush2&X-Amz-Date=2&X-Amz-Security-Token=hush",
			base + "?sv=2020&se=3&sp=r&sig=hush", base + "?Expires=4&Signature=hush&Key-Pair-Id=K&Policy=hush",
		},
		{base + "?versionId=1&day=1&X-Amz-Signature=hush1", base + "?day=1&X-Amz-Signature=hush2&versionId=1"},
		{base + "?versionId=2&day=1&X-Amz-Signature=hush1"},
		{base + "?st=NY&sig=hush"},
		{base + "?st=CA&sig=hush"},
		{base + "?expires=2030"},
		{base + "?token=hush1"},
		{base + "?token=hush2"},
		{"https://ann:hush1@h.test/a.csv", "https://ann:hush2@h.test/a.csv"},
		{"https://hush@h.test/a.csv"},
		{"https://ann:hu/sh@h.test/a.csv?hush"},
		{"s3://bucket/a?.csv"},
		{"s3://bucket/a:b@c.csv"},
		{"s3://key:hush/hush@bucket/a.csv"},
		{"a.csv?b"},
	}
	seen := map[string]bool{}
	for _, urls := range objects {
		name := Of(urls[0])
		assert.False(t, seen[name], urls[0])
		seen[name] = true
		assert.NotContains(t, name, "hush")
		assert.Equal(t, name, Of(name))
		assert.Equal(t, name+": no", Scrub(name+": no"))
		for _, url := range urls {
			assert.Equal(t, name, Of(url), url)
		}
	}
	assert.Equal(t, "https://h.test/a.csv?redacted-d10b0a52c534f071", Of(base+"?day=1&sig=x"), "names are stored")
	assert.Equal(t, base, Plain(base+"?day=1"))
	assert.Equal(t, `no "https://h.test/a.csv?***" in /tmp/http:/h/a?*** here`, Scrub(`no "`+base+`?sig=hush&b" in /tmp/http:/h/a?hush here`))
	assert.Equal(t, "/tmp/h.test/a?*** s3://b/a?*** s3://b/?=1", Scrub("/tmp/h.test/a?id=hush&sig=hush s3://b/a?X-Amz-Signature=hush s3://b/?=1"))
}

func TestTheLatestSignatureIsKept(t *testing.T) {
	url := "https://h.test/" + rand.Text() + "?sig="
	_, found := Resolve(Of(url + "1"))
	assert.False(t, found)
	Keep(url + "1")
	latest, _ := Resolve(Keep(Keep(url + "2")))
	assert.Equal(t, url+"2", latest)
}
