package urlname

import (
	"slices"
	"strings"
)

// A signing is a way to sign URLs. A query that has all of its marks is signed so, and then
// neither those nor the others say which data is meant.
type signing struct{ marks, others string }

// signings decide names, which are stored, so none can be changed.
var signings = []signing{
	{"x-amz-signature", "x-amz-algorithm x-amz-credential x-amz-date x-amz-expires x-amz-signedheaders x-amz-security-token x-amz-content-sha256"},
	{"x-goog-signature", "x-goog-algorithm x-goog-credential x-goog-date x-goog-expires x-goog-signedheaders"},
	{"x-oss-signature", "x-oss-signature-version x-oss-credential x-oss-date x-oss-expires x-oss-security-token"},
	{"sig sv", "se st sp sr srt ss si sip spr sdd skoid sktid skt ske sks skv saoid suoid scid"}, // Azure
	{"signature key-pair-id", "policy"}, // CloudFront
	{"signature", "expires awsaccesskeyid x-amz-security-token googleaccessid keyname ossaccesskeyid security-token"},
	{"sig", "expires"},
}

// withoutSignature returns what is left of a query to select data, in one order. A field that
// is not known to be of a signature stays, since a token may well say whose data it is.
func withoutSignature(query string) string {
	fields := strings.FieldsFunc(query, func(r rune) bool { return r == '&' })
	var keys, signature []string
	for _, field := range fields {
		keys = append(keys, keyOf(field))
	}
	for _, s := range signings {
		if !slices.ContainsFunc(strings.Fields(s.marks), func(mark string) bool { return !slices.Contains(keys, mark) }) {
			signature = append(signature, strings.Fields(s.marks+" "+s.others)...)
		}
	}
	fields = slices.DeleteFunc(fields, func(field string) bool { return slices.Contains(signature, keyOf(field)) })
	slices.SortStableFunc(fields, func(a, b string) int { return strings.Compare(keyOf(a), keyOf(b)) })
	return strings.Join(fields, "&")
}

func keyOf(field string) string {
	key, _, _ := strings.Cut(field, "=")
	return strings.ToLower(key)
}
