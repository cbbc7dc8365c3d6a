package front

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
)

// templateOwnTags matches the tags of a launch template itself, which moto copies into the template's data.
var templateOwnTags = regexp.MustCompile(`(?s)<item>\s*<resourceType>launch-template</resourceType>.*?</tagSet>\s*</item>`)

// describeLaunchTemplateVersions removes them, or they would show as a change after every refresh.
func (f *Front) describeLaunchTemplateVersions(w http.ResponseWriter, r *http.Request) {
	reply := f.askMoto(r)
	relay(w, reply, f.restoreUserData(templateOwnTags.ReplaceAll(reply.Body.Bytes(), nil)))
}

func (f *Front) askMoto(r *http.Request) *httptest.ResponseRecorder {
	reply := httptest.NewRecorder()
	f.moto.ServeHTTP(reply, r)
	return reply
}

func relay(w http.ResponseWriter, reply *httptest.ResponseRecorder, body []byte) {
	maps.Copy(w.Header(), reply.Header())
	w.Header().Del("Content-Length")
	w.Header().Del("X-Amz-Crc32")
	w.WriteHeader(reply.Code)
	_, _ = w.Write(body)
}
