package front

import (
	"encoding/xml"
	"io"
	"net/http"
	"regexp"
	"strings"
)

type templateVersion struct {
	Template string `xml:"launchTemplateId"`
	Number   int    `xml:"versionNumber"`
}

var templateData = regexp.MustCompile(`<launchTemplateData>`)

// createTemplateVersion keeps the user data from moto, which cannot launch from a later version that has any.
func (f *Front) createTemplateVersion(w http.ResponseWriter, r *http.Request, c *call) {
	const field = "LaunchTemplateData.UserData"
	userData := c.form.Get(field)
	c.form.Del(field)
	body := c.form.Encode()
	r.Body, r.ContentLength = io.NopCloser(strings.NewReader(body)), int64(len(body))
	reply := f.askMoto(r)
	var created struct {
		Version templateVersion `xml:"launchTemplateVersion"`
	}
	if xml.Unmarshal(reply.Body.Bytes(), &created) == nil && userData != "" {
		f.fleets.userData.Store(created.Version, userData)
	}
	relay(w, reply, reply.Body.Bytes())
}

// restoreUserData puts it back into a description of versions.
func (f *Front) restoreUserData(body []byte) []byte {
	var described struct {
		Versions []templateVersion `xml:"launchTemplateVersionSet>item"`
	}
	if xml.Unmarshal(body, &described) != nil {
		return body
	}
	n := -1
	return templateData.ReplaceAllFunc(body, func(tag []byte) []byte {
		n++
		if userData, ok := f.fleets.userData.Load(described.Versions[n]); ok {
			return []byte(string(tag) + "<userData>" + userData.(string) + "</userData>")
		}
		return tag
	})
}
